// A form that sends one request: to start a saga, or to signal one.
import { useState } from "preact/hooks";
import { type ApiError, asApiError, call } from "../data/api";
import { sagasChanged } from "../data/poll";
import type { Summary } from "../data/protocol";
import { Dialog, Failure, type Parent } from "./parts";
import { type Fields, submitted } from "./payload";

interface Props extends Parent {
  title: string;
  confirm: string;
  request: (fields: Fields) => string;
  onClose: (reply?: Summary) => void;
}

export function RequestDialog({ title, confirm, request, onClose, children }: Props) {
  const [sending, setSending] = useState(false);
  const [error, setError] = useState<ApiError>();
  const send = async (fields: Fields) => {
    setSending(true);
    try {
      onClose(await call<Summary>(request(fields)));
      dispatchEvent(new Event(sagasChanged));
    } catch (thrown) {
      setError(asApiError(thrown));
    }
    setSending(false);
  };
  return (
    <Dialog title={title} onClose={() => onClose()} held={sending}>
      <form onSubmit={submitted(send)}>
        {children}
        {error && <Failure error={error} />}
        <div class="buttons">
          <button type="button" onClick={() => onClose()}>
            Close
          </button>
          <button class="primary" disabled={sending}>
            {confirm}
          </button>
        </div>
      </form>
    </Dialog>
  );
}
